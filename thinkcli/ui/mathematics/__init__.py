"""Show TeX formulas in Unicode. A formula that cannot be shown with the same meaning stays as it was written."""
