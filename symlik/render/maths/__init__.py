"""Expressions become boxes once; each output format then only spells the boxes."""
