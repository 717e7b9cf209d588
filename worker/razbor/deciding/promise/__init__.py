"""Keeping the error rate: thresholds, audits and guards."""
