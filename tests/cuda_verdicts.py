"""What a log says became of each launch."""

import math


def blocks_of(launch):
    return math.prod(launch["global"]) // math.prod(launch["local"])


def fates(run, kernel=None):
    """For each launch, "split" or the reason that it ran whole."""
    return [launch.get("whole_because", "split") for launch in run.launches(kernel)]


def slices_of(run, launch):
    found = [record for record in run.of_type("slice") if record["launch"] == launch["launch"]]
    return sorted(found, key=lambda record: record["index"])


def assert_no_complaint(run):
    """On a shared GPU any slice may be slow, so word of a floor is no complaint."""
    assert [line for line in run.messages() if "cannot get shorter" not in line] == []


def assert_all_split(run, count, kernel=None):
    """Each launch went in three slices or more, which cover its grid once and in order."""
    assert fates(run, kernel) == ["split"] * count, run.err
    for launch in run.launches(kernel):
        slices, covered = slices_of(run, launch), 0
        assert len(slices) == launch["slices"] >= 3
        for piece in slices:
            assert piece["first_group"] == covered
            covered += piece["groups"]
        assert covered == blocks_of(launch)
    assert_no_complaint(run)
