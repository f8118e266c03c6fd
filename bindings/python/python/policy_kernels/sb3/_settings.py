"""A model's hyperparameters, as arguments of `Learner`."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

# SB3's schedules take the share of training that remains.
START = 1.0


def read_settings(model: BaseAlgorithm) -> dict[str, Any]:
    """Those of the model's settings that a `Learner` has too. A schedule gives its first value."""
    settings = {"gamma": model.gamma, "seed": model.seed or 0} | _optimizer(model)
    if isinstance(model, OffPolicyAlgorithm):
        settings |= {
            "batch": model.batch_size,
            "capacity": model.buffer_size,
            "learning_starts": model.learning_starts,
            "tau": model.tau,
            "updates_per_step": _updates_per_step(model),
        }
    if isinstance(model, SAC):
        settings |= {
            "learn_temperature": model.log_ent_coef is not None,
            "target_entropy": model.target_entropy,
        }
    elif isinstance(model, TD3):
        settings |= {
            "policy_delay": model.policy_delay,
            "target_noise": model.target_policy_noise,
            "target_noise_clip": model.target_noise_clip,
        }
        noise = getattr(model.action_noise, "base_noise", model.action_noise)
        if hasattr(noise, "_sigma"):
            settings["exploration_noise"] = np.mean(noise._sigma)
    elif isinstance(model, DQN):
        # SB3 counts this interval in steps, and a learner in updates.
        interval = round(model.target_update_interval * _updates_per_step(model))
        settings |= {
            "epsilon": model.exploration_final_eps,
            "max_gradient_norm": model.max_grad_norm,
            "target_interval": max(interval, 1),
        }
    elif isinstance(model, PPO):
        settings |= {
            "batch": model.batch_size,
            "capacity": model.n_steps * model.n_envs,
            "clip_range": model.clip_range(START),
            "entropy_weight": model.ent_coef,
            "epochs": model.n_epochs,
            "lambda": model.gae_lambda,
            "max_gradient_norm": model.max_grad_norm,
            "standardize_advantages": model.normalize_advantage,
            "target_kl": model.target_kl or np.inf,
            "value_weight": model.vf_coef,
        }
    return settings


def _optimizer(model: BaseAlgorithm) -> dict[str, Any]:
    """Adam's settings. Those of another optimizer, such as A2C's RMSprop, would not suit it."""
    optimizer = getattr(model.policy, "actor", model.policy).optimizer
    if not isinstance(optimizer, torch.optim.Adam | torch.optim.AdamW):
        return {}
    group = optimizer.param_groups[0]
    decay = "adamw_decay" if isinstance(optimizer, torch.optim.AdamW) else "weight_decay"
    return {
        "learning_rate": model.lr_schedule(START),
        "adam_beta1": group["betas"][0],
        "adam_beta2": group["betas"][1],
        "adam_epsilon": group["eps"],
        decay: group["weight_decay"],
    }


def _updates_per_step(model: OffPolicyAlgorithm) -> float:
    frequency, unit = model.train_freq
    if model.gradient_steps < 0 or unit.value != "step":
        return 1.0
    return float(model.gradient_steps / (frequency * model.n_envs))
