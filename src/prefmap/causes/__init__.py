"""What the labels reward, and which slices and raters their errors come from."""
