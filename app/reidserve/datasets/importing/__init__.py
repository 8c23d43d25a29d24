"""Reading images and their labels from folders, archives and sheets."""
