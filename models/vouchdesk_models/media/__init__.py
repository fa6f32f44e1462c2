"""The one path from a file to face crops, shared by training and serving."""
