"""Only what has changed is computed, and the order of changes leaves no trace."""

import shutil

from commands import QUICK
from hypothesis import example, given, settings
from hypothesis import strategies as st
from photo_files import Folder, canopy, hand_held

from benchmarks.common import run_stages

STEPS = st.lists(
    st.tuples(st.sampled_from(["put", "put", "remove"]), st.integers(0, 1), st.integers(1, 4)),
    min_size=2,
    max_size=4,
)
SCENES = [canopy(plot, (448, 240)) for plot in range(2)]


def tables(season):
    return {
        (stage, name): season.table(stage, name).to_csv()
        for stage, summary in season.current_stages().items()
        for name in summary.rows
    }


@settings(max_examples=2)
@given(STEPS)
@example([("put", 0, 1), ("put", 0, 3), ("remove", 1, 2)])
def test_any_order_of_changes_gives_the_tables_of_a_run_from_scratch(tmp_path_factory, steps):
    folder = Folder(root := tmp_path_factory.mktemp("changes"))
    folder.write("season.toml", QUICK)
    start = [("put", plot, day) for plot in range(2) for day in (2, 3, 5)]
    for number, (change, plot, day) in enumerate(start + steps):
        if change == "put":
            folder.photo(f"A{plot}/2024-06-0{day}.jpg", scene=hand_held(SCENES[plot], number)[0])
        else:
            folder.file(f"A{plot}/2024-06-0{day}.jpg").unlink(missing_ok=True)
        if number >= len(start) - 1:
            folder.run("patch_features")
    assert tables(folder.run("trajectories")) == tables(
        run_stages(folder.path, root / "scratch", "trajectories")
    )


def test_a_moved_season_and_a_new_session_cost_only_the_new_photos(folder, tmp_path):
    folder.write("season.toml", QUICK)
    for day in range(1, 4):
        folder.photo(f"A1/2024-06-0{day}.jpg", scene=hand_held(SCENES[0], day)[0])
    folder.run("patch_features")
    folder.photo("A1/2024-06-04.jpg", scene=hand_held(SCENES[0], 4)[0])
    moved = shutil.move(folder.path, tmp_path / "renamed")
    season = run_stages(moved, folder.data, "patch_features")
    stages, new = season.current_stages(), season.table("patches")["patches"].iloc[-1]
    assert [stages[name].computed for name in ("photos", "alignment", "patch_features")] == [1, 1, new]
