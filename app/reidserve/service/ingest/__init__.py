"""Getting images in and out: uploads, imports and exports."""
