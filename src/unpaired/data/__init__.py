"""Readers and writers of users' files, downloads, and the papers' datasets."""
