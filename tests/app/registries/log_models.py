"""Run in `.venv-mlflow`: with MLflow's own client, register a good, a broken and a pickled model, and one with code."""

import mlflow
import torch


class Noisy(torch.nn.Module):
    def forward(self, x):
        return x + torch.empty_like(x).uniform_(1, 2)


common = {"input_example": torch.ones(2, 4).numpy(), "pip_requirements": []}
with mlflow.start_run() as run:
    mlflow.pytorch.log_model(torch.nn.Linear(4, 2), name="good", registered_model_name="logged", **common)
    mlflow.pytorch.log_model(Noisy(), name="noisy", **common)
    mlflow.register_model(f"runs:/{run.info.run_id}/noisy", "logged")
    mlflow.pytorch.log_model(
        torch.nn.Linear(4, 2), name="pickled", registered_model_name="logged", serialization_format="pickle", **common
    )
    mlflow.pytorch.log_model(
        torch.nn.Linear(4, 2), name="coded", registered_model_name="logged", code_paths=[__file__], **common
    )
