"""Train a small CNN in PyTorch, and return its test accuracy for sweeps to compare.

python examples/sweep/train_torch.py -m aug@pipeline.steps.warp=none,affine,elastic seed=0,1,2
"""

import hydra
import torch
from sweep_data import loaders
from torch import nn


def make_model(channels, width, classes):
    layers = []
    for before, after in [(channels, width), (width, 2 * width), (2 * width, 4 * width)]:
        convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
        layers += [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16 * width, classes))
    return model.to(memory_format=torch.channels_last)


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config):
    torch.manual_seed(config.seed)
    torch.set_num_threads(config.threads)
    train, test = (loader.to_torch(x="image", y="label") for loader in loaders(config))
    model = make_model(next(iter(test))[0].shape[1], config.width, config.num_classes)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = config.epochs * len(train)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, config.learning_rate, total_steps=steps)
    for _ in range(config.epochs):
        total_loss = 0.0
        for images, labels in train:  # mixing steps give weights over the classes, which the loss takes too
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            schedule.step()
            total_loss += loss.item()
    model.eval()
    with torch.no_grad():
        right = torch.cat([model(images).argmax(1) == labels for images, labels in test])
    accuracy = right.double().mean().item()
    print(f"last epoch's training loss: {total_loss / len(train):.4f}, test accuracy: {accuracy:.4f}")
    return accuracy


if __name__ == "__main__":
    main()
