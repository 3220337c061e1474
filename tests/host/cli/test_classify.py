"""predict, classify and verify, as a user calls them."""

import csv
import signal
import subprocess
from dataclasses import replace

import pytest

from helihubot.data.formats.text_rows import PipeParser
from helihubot.errors import DataError
from helihubot.export.modules import model_files
from tests.models import as_text, fixed_rows, install, made_up_model, reference_lines
from tests.support import COMMAND, cli, real_data


def save(folder, model, rows):
    model.save(folder / "model.json")
    lines = [",".join(model.sensor_names), *(as_text(model, row) for row in rows)]
    (folder / "data.csv").write_text("\n".join(lines) + "\n")
    return folder / "model.json", folder / "data.csv"


@pytest.mark.parametrize("window", [None, (6, 3)])
def test_board_and_laptop_print_the_same(m0, tmp_path, window):
    model = made_up_model(4, 3, units=6, window=window, wild=True, min_margin=0.1)
    rows = fixed_rows(model, 60)
    path, data = save(tmp_path, model, rows)
    expected = reference_lines(model, rows, scores=True)
    cli("flash", path, "--port", m0.port)
    assert cli("predict", path, data, "--scores").stdout.splitlines() == expected
    classify = ("classify", "--port", m0.port, "--scores")
    assert cli(*classify, data).stdout.splitlines() == expected
    assert cli(*classify, "-", input=data.read_text()).stdout.splitlines() == expected
    assert "viper kernel equals" in cli("verify", path, data, "--port", m0.port).stdout


def test_missing_readings_and_17_digits_keep_both_in_step(unix_micropython, tmp_path):
    model = made_up_model(2, 2)
    path, data = save(tmp_path, model, [])
    with data.open("a") as file:
        file.write("0.12349999999999999,2\n0.1235,2\n,2\n1,nan\n" + "1,2\n" * 30)
    install(unix_micropython, model)
    rows = [[123, 2000], [124, 2000], [0, 0], [0, 0], *[[1000, 2000]] * 30]
    expected = reference_lines(model, rows, scores=True)
    assert cli("predict", path, data, "--scores").stdout.splitlines() == expected
    classify = ("classify", "--scores", "--port", unix_micropython.port)
    assert cli(*classify, data).stdout.splitlines() == expected
    assert cli(*classify, input=data.read_text()).stdout.splitlines() == expected


def test_a_pipe_is_answered_line_by_line(unix_micropython):
    model = made_up_model(2, 3)
    install(unix_micropython, model)
    command = [*COMMAND, "classify", "--port", unix_micropython.port]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as process:
        for line, answer in [("1,2", *reference_lines(model, [[1000, 2000]])), ("1,2,3", "error")]:
            print(line, file=process.stdin)
            assert process.stdout.readline().startswith(answer)
    assert process.returncode == 1


def live(board, text):
    """What `classify` prints for a source that stays open."""
    command = [*COMMAND, "classify", "--port", board.port]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        print(text, end="", file=process.stdin, flush=True)
        first = process.stdout.readline()
        process.stdin.close()
        return (first + process.stdout.read()).splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "s1 s0\n9 1\n1 9",
        "s1,s0\nMPY: soft reboot\n9,1\r\n1,9\r",
        "Battery: 7.4\ns1:9,s0:1\ns0:9,s1:1\n",
        "1,9,10\n9,1,2\n",
    ],
)
def test_a_live_source_is_matched_by_name_past_other_lines(unix_micropython, text):
    model = made_up_model(2, 2, labels=[10.0, 2.0], seed=2)
    install(unix_micropython, model)
    expected = reference_lines(model, [[1000, 9000], [9000, 1000]])
    assert len(set(expected)) == 2
    assert live(unix_micropython, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "1.000;9,5\n9,5;1\n1.000;9\n",
        "1,5;9\n9;1,250\n",
        "s0,s1\n1,9\n,\n9,1\n1,ERR\n4\n9,1\n",
        "1,9,10\n9,ERR,2\n9,1,2\n,,\n1,9,10\n",
        "s0:None,s1:None\ns0:1,s1:9\ns0:9\ns0:9,s1:1\n",
    ],
)
def test_a_slow_pipe_is_read_as_the_same_file_is(unix_micropython, tmp_path, text):
    model = made_up_model(2, 2, labels=[10.0, 2.0], seed=2)
    install(unix_micropython, model)
    path, data = save(tmp_path, model, [])
    data.write_text(text)
    expected = cli("predict", path, data).stdout.splitlines()
    assert len(expected) == text.count("\n") - text.startswith("s0,")
    assert live(unix_micropython, text) == expected


def test_a_live_source_whose_decimal_mark_shows_too_late_is_refused():
    parser = PipeParser(("a", "b"))
    assert parser.parse("25.000;100").values == [25, 100]
    with pytest.raises(DataError, match=r"a number was read as 25\.000.*decimal mark"):
        parser.parse("25.000;100,5")
    assert PipeParser(("a", "b")).parse("25.000;100,5").values == [25000, 100.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,9\nn:0,s0:1,s1:9\n", "two kinds"), ("s0:1m,s1:9\ns0:1mm,s1:9\n", "both m and mm")],
)
def test_a_live_source_that_shows_an_earlier_answer_wrong_is_refused(unix_micropython, text, cause):
    install(unix_micropython, made_up_model(2, 2))
    command = [*COMMAND, "classify", "--port", unix_micropython.port]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        print(text, end="", file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.stdin.close()
        assert cause in process.stderr.read()
    assert process.returncode == 1


def test_a_live_sources_takes_and_empty_readings_count_as_in_a_file(unix_micropython):
    install(unix_micropython, made_up_model(2, 2, window=(2, 1)))
    answers = live(unix_micropython, "take,s0,s1\n1,1,1\n2,1,1\n2,1,\n")
    assert answers == ["wait", "wait", "unknown"]


def test_ctrl_c_ends_a_live_classify_cleanly(unix_micropython):
    install(unix_micropython, made_up_model(2, 2))
    command = [*COMMAND, "classify", "--port", unix_micropython.port]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        print("1,2", file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "Interrupted.\n")


def test_odd_labels_stay_text(m0, tmp_path):
    labels = ["=1+1", 'Tür, "auf"', "two\nlines\x1b[2J"]
    model = made_up_model(2, 3, labels=labels, seed=3)
    path, data = save(tmp_path, model, fixed_rows(model, 60, strays=0))
    install(m0, model)
    printed = cli("predict", path, data, "--scores").stdout
    assert printed == cli("classify", data, "--scores", "--port", m0.port).stdout
    cells = list(csv.reader(printed.splitlines()))
    assert {len(row) for row in cells} == {4}
    assert {row[0] for row in cells} == {"'=1+1", 'Tür, "auf"', "two\\nlines\\x1b[2J"}


def test_verify_catches_a_net_input_that_is_one_off(m0_fat, tmp_path):
    model = made_up_model(3, 2)
    path, _ = save(tmp_path, model, [])
    bias, *weights = model.weights[0]
    install(m0_fat, off := replace(model, weights=((bias + 1, *weights),)))
    source = model_files(off)["perceptron_model.py"].replace(off.checksum[:16], model.checksum[:16])
    m0_fat.put({"perceptron_model.py": source})
    assert "Different" in cli("verify", path, "--port", m0_fat.port, status=1).stdout


def test_verify_and_classify_notice_another_model(unix_micropython, tmp_path):
    install(unix_micropython, made_up_model(seed=1))
    path, data = save(tmp_path, made_up_model(), [[1] * 4])
    for command in (["verify", path], ["classify", data, "--model", path]):
        assert "different model" in cli(*command, "--port", unix_micropython.port, status=1).stderr


def test_all_wall_following_readings_are_exact_in_viper(m0, tmp_path):
    data = real_data("wall_following/sensor_readings_24.data")
    cli("train", data, "-o", path := tmp_path / "model.json")
    assert "viper" in cli("flash", path, "--port", m0.port).stdout
    assert "5,456 rows" in cli("verify", path, data, "--port", m0.port).stdout


@pytest.mark.parametrize("arguments", [[], ["fly"], ["predict"], ["classify", "--baud", "0"]])
def test_wrong_usage_exits_with_2(arguments):
    assert "usage:" in cli(*arguments, status=2).stderr
