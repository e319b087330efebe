"""A learner written for release 0.2.0, with state of its own."""

import numpy as np

import fogran


@fogran.register("learner", "momentum")
class Momentum(fogran.BaseLearner):
    def __init__(self, train, inputs, rng, init_rng):
        super().__init__(train, inputs, rng, init_rng)
        self.parameters["weight"] = init_rng.normal(0, 0.01, (inputs, train.actions))
        self.velocity = np.zeros((inputs, train.actions))

    def q_values(self, observation):
        return observation @ self.parameters["weight"]

    def update(self, batch, learning_rate):
        taken = np.eye(self.train.actions)[batch.action]
        error = taken * (self.q_values(batch.observation) - self.targets(batch)[:, None])
        self.velocity = 0.9 * self.velocity + batch.observation.T @ error / len(batch)
        self.parameters["weight"] -= learning_rate * self.velocity
        return np.square(error).sum() / len(batch)

    def state(self):
        return super().state() | {"velocity": self.velocity}

    def restore(self, state):
        super().restore(state)
        self.velocity = state["velocity"]
