"""Steps that only the translations of torchvision and timm need."""
