"""`fs_vif`."""
