from studio.evaluation.bench import speed_words


def test_the_rtf_is_generation_time_over_audio_time():
    assert speed_words(20) == "4.0x real time, RTF 0.250"
