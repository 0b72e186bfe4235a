import torch
import torch_acme  # noqa: F401

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
model = torch.nn.Sequential(layer, torch.nn.Linear(32, 10)).to("acme")
optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
tokens, labels = torch.randn(4, 16, 32).to("acme"), torch.randint(10, (64,)).to("acme")

for _ in range(10):
    optimizer.zero_grad()
    logits = model(tokens)
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels)
    loss.backward()
    optimizer.step()
    print(f"{loss.item():.3f}")
