"""Symbolic results, read from the normal form. No data enters here."""
