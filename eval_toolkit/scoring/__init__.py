"""Fitting models on folds, and turning their predictions into score tables."""
