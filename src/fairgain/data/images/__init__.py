"""Reading images into one array of pixels."""
