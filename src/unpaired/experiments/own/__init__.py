"""A user's own files."""

FITTED = ("source", "target", "pairs", "queries")
TESTED = ("source_test", "target_test", "test_pairs", "test_queries", "relevance")
ROLES = FITTED + TESTED
