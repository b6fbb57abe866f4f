"""Regressors from features to MOS: recipes to train them, a portable format and a registry.

Loading a model and predicting with it need only NumPy. Only the recipes import scikit-learn.
"""
