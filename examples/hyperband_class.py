"""Tunes a linear classifier of scikit-learn's digits with HyperBand, as a class trainable.

HyperBand pauses trials at its milestones. A class trainable saves only at those pauses.
"""

from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split

from tunewright import tune
from tunewright.tune.schedulers import HyperBandScheduler

images, labels = load_digits(return_X_y=True)
x_rest, x_test, y_rest, y_test = train_test_split(images / 16, labels, random_state=0)
x_train, x_valid, y_train, y_valid = train_test_split(x_rest, y_rest, random_state=0)


class Digits(tune.Trainable):
    def setup(self, config):
        self.model = SGDClassifier(learning_rate="constant", random_state=0, **config)

    def step(self):
        self.model.partial_fit(x_train, y_train, classes=range(10))
        return {"accuracy": self.model.score(x_valid, y_valid)}

    def save_checkpoint(self, checkpoint_dir):
        return {"model": self.model}

    def load_checkpoint(self, checkpoint):
        self.model = checkpoint["model"]


results = tune.Tuner(
    Digits,
    param_space={
        "loss": tune.choice(["hinge", "log_loss", "modified_huber"]),
        "eta0": tune.loguniform(1e-4, 1),
        "alpha": tune.loguniform(1e-6, 1e-1),
    },
    tune_config=tune.TuneConfig(
        metric="accuracy", mode="max", num_samples=17, scheduler=HyperBandScheduler(max_t=9)
    ),
).fit()

best = results.get_best_result()
print("Best config:", best.config)
print("Epochs of each trial:", [result.metrics["training_iteration"] for result in results])

# The class also works without a run.
digits = Digits(best.config)
digits.restore(best.checkpoint)
print(f"Test accuracy of its checkpoint: {digits.model.score(x_test, y_test):.3f}")
