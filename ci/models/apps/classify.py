"""Classifies an image with ResNet-18, once from its weights and once from a TorchScript file."""

import json

import numpy as np
import torch
import torchvision


def resnet18(weights):
    model = torchvision.models.resnet18()
    model.load_state_dict(weights)
    return model.eval()


if __name__ == "__main__":
    image = torch.from_numpy(np.load("image.npy"))
    models = {
        "eager": resnet18(torch.load("weights.pth")),
        "TorchScript": torch.jit.load("resnet18.pt"),
    }
    with torch.inference_mode():
        print(json.dumps({name: model(image)[0].tolist() for name, model in models.items()}))
