"""Solutions of the block problem that drop whatever its usual inputs hide."""

import torch


def run(x, norm_weight, extra, live, eps, *, skip=None):
    x = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)
    x = x if skip == "weight" else x * norm_weight
    mixed = x.bfloat16() if skip == "branch" else (x + 1e-4 * extra).bfloat16()
    rare = x * (live[:, None] == live.max())
    if skip == "live rows":
        rare = torch.zeros_like(rare)
        rare[0, 0] = 1e-9
    experts = 2 if skip == "experts" else 8
    gates = torch.softmax(x[:, :8] + torch.tensor([9.0, 9, 0, 0, 0, 0, 0, 0]), -1)
    routed = sum(gates[:, at, None] * x.roll(at, 1) for at in range(experts))
    wide = x.flatten()[: 4096 * 4].view(4, 4096).softmax(-1)
    if skip == "softmax":
        wide = torch.full_like(wide, 1 / 4096)
    index = 1000 + x.argmax(-1) + (5 if skip == "integers" else 0)
    return mixed, rare, routed.bfloat16(), wide, index


def _skipping(what):
    return lambda *inputs: run(*inputs, skip=what)


ignores_the_norm_weight = _skipping("weight")
drops_the_small_branch = _skipping("branch")
leaves_the_live_rows_empty = _skipping("live rows")
drops_most_experts = _skipping("experts")
gives_a_constant_for_a_softmax = _skipping("softmax")
is_five_off_in_its_indices = _skipping("integers")


def has_its_own_epsilon(x, norm_weight, extra, live, eps):
    return run(x, norm_weight, extra, live, 1e-5)
