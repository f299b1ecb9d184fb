"""Write augmented samples as TFRecords, an image folder or COCO."""
