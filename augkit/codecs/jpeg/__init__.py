"""JPEG files, decoded by Pillow's libjpeg-turbo in only the window that a plan reads."""
