"""Texts as points, and regression on them."""
