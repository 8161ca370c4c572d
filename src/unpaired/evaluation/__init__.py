"""Metrics, judges and retrieval."""
