"""Trains on the device that its argument names, and prints what fell back to the CPU there."""

import json
import sys

import torch
from torch import nn


def model():
    layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Conv1d(3, 5, 3), nn.BatchNorm1d(5), layer, nn.Flatten())


if __name__ == "__main__":
    device = sys.argv[1]
    if device != "cpu":
        __import__(f"torch_{device}")
    torch.manual_seed(0)
    with torch.device(device):
        network, inputs, labels = model(), torch.randn(4, 3, 10), torch.randint(40, (4,))
    optimizer = torch.optim.AdamW(network.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(inputs).fmod(50.0), labels)
        loss.backward()
        optimizer.step()
    with torch.inference_mode():
        network[2].eval()
        total = network(inputs).softmax(1).max().item()
    fell_back = {} if device == "cpu" else getattr(torch, device).fallback_counts()
    print(json.dumps({"results": [loss.item(), total], "fell_back": fell_back}))
