"""Any frame, array or sparse matrix to integer levels."""
