from benchmarks.repeat import merged


def test_runs_are_merged_into_a_median_and_a_range():
    runs = ["16 texts: 1,020 ms, 4.5x", "16 texts: 980 ms, 3.2x", "16 texts: 1,500 ms, 5.3x"]
    assert merged(runs) == "16 texts: 1,020 (980 to 1,500) ms, 4.5 (3.2 to 5.3)x"
    assert merged(["1 passed", "1 failed"]) == "1 passed\n1 failed"
