import torch
from torch import nn

model = nn.Sequential(nn.Linear(784, 256), nn.LayerNorm(256), nn.SiLU(), nn.Linear(256, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
images, labels = torch.rand(256, 784), torch.randint(10, (256,))

for _ in range(20):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
