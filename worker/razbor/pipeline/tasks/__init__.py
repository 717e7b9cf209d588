"""Storing, publishing and erasing tasks."""
