import fogran


@fogran.register("agent", "gossip")
class Gossip(fogran.Agent):
    class Settings(fogran.Settings):
        threshold: float = 1.0

    def act(self, view):
        for peer in self.neighbours:
            self.send(peer, "loads", {"load": view.load})
        self.log(mean_load=view.load.mean())
        return view.trial.feasible & (view.margin > self.settings.threshold)

    def receive(self, message): ...
