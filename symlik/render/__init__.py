"""Notation, documents and plots. They know nothing of models or fits."""
