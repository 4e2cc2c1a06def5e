"""The Arcade Learning Environment (Bellemare and others, 2013), on the Atari 100k protocol."""

import numpy as np

import pellmell as pm

_FRAMES_A_STEP = 4
_MOST_NO_OPS = 30
_MOST_FRAMES = 108_000
_DIRECTIONS = (("LEFT", "RIGHT"), ("UP", "DOWN"), ("FIRE",))


class Atari(pm.Environment):
    """Play an Atari 2600 game from its screen. It needs the extra `atari`.

    A step repeats an action of the game's minimal set for four frames, and shows the last two in
    the console's own palette. An episode is a whole game, after up to 30 no-ops and for at most
    108,000 frames. Rewards are the raw score, and a scene says when a life was lost.
    """

    @pm.options
    class Options:
        game: str = pm.option("pong", "The ROM's name in ale-py.", examples=("breakout",))

    options: Options
    offers = ("episodic",)

    def setup(self) -> None:
        try:
            from ale_py import ALEInterface, LoggerMode, roms
        except ImportError:
            raise pm.PellmellError("atari needs a package: pip install ale-py") from None
        game, games = self.options.game, roms.get_all_rom_ids()
        if game not in games:
            raise pm.PellmellError(f"environment.game: no game {game!r}. {pm.suggest(game, games)}")
        if not ((path := roms.get_rom_path(game)) and ALEInterface.isSupportedROM(path)):
            raise pm.PellmellError(f"environment.game: the emulator cannot score {game!r}")
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self._console = console = ALEInterface()
        console.setFloat("repeat_action_probability", 0.0)
        console.setInt("max_num_frames_per_episode", _MOST_FRAMES)
        console.loadROM(path)
        self._actions = console.getMinimalActionSet()
        self.action_names = [action.name.lower() for action in self._actions]
        self._switched_on = console.cloneState(include_rng=True)
        self.schema = pm.Schema(
            actions=len(self._actions),
            factors=[_factors(action.name) for action in self._actions],
            frame=(2, *console.getScreenDims(), 1),
        )

    def reset(self, seed: int) -> pm.Scene:
        self._console.restoreState(self._switched_on)
        self._console.reset_game()
        no_ops = int(pm.generator(seed, "no-ops").integers(1, _MOST_NO_OPS + 1))
        frame, _ = self._play(0, no_ops)
        self._lives = self._console.lives()
        return pm.Scene(frame=frame)

    def step(self, action: pm.Action) -> pm.Outcome:
        frame, score = self._play(self._actions[int(action)].value, _FRAMES_A_STEP)
        console, lives = self._console, self._lives
        self._lives = console.lives()
        scene = pm.Scene(frame=frame, lost_life=self._lives < lives)
        return pm.Outcome(
            scene, score, console.game_over(with_truncation=False), console.game_truncated()
        )

    def _play(self, joystick: int, frames: int) -> tuple[pm.Array, float]:
        """The last two screens, and the score."""
        screens, score = np.empty(self.schema.frame, np.uint8), 0.0
        for remaining in reversed(range(frames)):
            score += self._console.act(joystick)
            if remaining < 2:
                self._console.getScreen(screens[1 - remaining, :, :, 0])
        if frames == 1:
            screens[0] = screens[1]
        return screens, score

    def picture(self) -> pm.Array:
        return np.asarray(self._console.getScreenRGB())


def _factors(name: str) -> list[int]:
    """The joystick's sideways and upward positions, and its button."""
    return [
        sum(level for level, word in enumerate(words, 1) if word in name) for words in _DIRECTIONS
    ]
