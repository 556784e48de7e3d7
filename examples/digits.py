"""Tunes a small neural network on scikit-learn's digits, and confirms the winner on fresh seeds."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tunewright import tune

EPOCHS = 27

images, labels = load_digits(return_X_y=True)
x_rest, x_test, y_rest, y_test = train_test_split(images / 16, labels, random_state=0)


def train(config):
    # With a split for each seed, no config wins by suiting one set of validation rows.
    seed = tune.get_context().get_trial_seed()
    x_train, x_valid, y_train, y_valid = train_test_split(x_rest, y_rest, random_state=seed)
    model = MLPClassifier(
        hidden_layer_sizes=(config["width"],),
        learning_rate_init=config["lr"],
        alpha=config["decay"],
        random_state=seed,
    )
    # The scheduler pauses trials, which then go on from their checkpoints.
    saved = tune.get_checkpoint()
    state = saved.to_dict() if saved else {"model": model, "epoch": 0}
    while state["epoch"] < EPOCHS:
        state["model"].partial_fit(x_train, y_train, classes=range(10))
        state["epoch"] += 1
        accuracy = state["model"].score(x_valid, y_valid)
        tune.report({"accuracy": accuracy}, checkpoint=tune.Checkpoint.from_dict(state))


results = tune.Tuner(
    train,
    param_space={
        "width": tune.choice([25, 50, 100, 200], default=100),
        "lr": tune.loguniform(1e-4, 1e-1, default=1e-3),
        "decay": tune.loguniform(1e-6, 1e-1, default=1e-4),
    },
    tune_config=tune.TuneConfig(
        metric="accuracy",
        mode="max",
        search_alg="auto",
        scheduler=tune.create_scheduler("auto", max_t=EPOCHS),
        confirm=True,
        num_samples=80,
    ),
    run_config=tune.RunConfig(checkpoint_config=tune.CheckpointConfig(num_to_keep=1)),
).fit()

model = results.get_best_result().checkpoint.to_dict()["model"]
print(f"Test accuracy of its checkpoint: {model.score(x_test, y_test):.3f}")
