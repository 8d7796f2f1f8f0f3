"""Manifests, workbooks and other tables."""
