"""One model that a study trains."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from underfoot.limits import Kind
from underfoot_export.data.dataset import Dataset
from underfoot_export.training import job
from underfoot_export.training.methods import METHODS, every_option


@dataclass(frozen=True)
class Plan:
    method: str
    options: Mapping[str, Any] = field(default_factory=dict)
    base: str | None = None

    def train(self, dataset: Dataset, output: Path, kind: Kind | None = None) -> job.Trained:
        """Train it on all of these frames. Where the view matters, it is ahead, as in the ground-vehicle paper."""
        options = dict(self.options)
        if "view" in METHODS[self.method].options.declared():
            options["view"] = "ahead"
        return job.run(
            job.Job(
                dataset=dataset,
                output=output,
                overwrite=True,
                method=self.method,
                base=self.base,
                options=options,
                input=kind,
                valid_share=0,
            )
        )

    @property
    def command(self) -> str:
        """The command that makes such a model."""
        words = ["underfoot train DATASET", f"--from {self.base}" if self.base else f"--method {self.method}"]
        for name, declared in every_option().items():
            value = self.options.get(name, declared.default)
            if value != declared.default:
                text = ",".join(map(str, value)) if isinstance(value, tuple) else value
                words.append(f"{declared.flags(name)[-1]} {text}")
        return " ".join(words)
