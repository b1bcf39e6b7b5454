"""A log describes its own records, so they are read by name, or refused."""

import numpy as np
import pytest

from phylomc.errors import InputError
from phylomc.mcmc.schema import Widths, sample_dtype
from phylomc.models.columns import columns
from phylomc.store import sample_log
from phylomc.store.sample_log import SampleCodec, SampleLog
from phylomc.store.views import SampleView
from phylomc.summary.sample import after_burnin
from tests.runner.jobs import analysis_of
from tests.store.layouts import relaid_model

MODEL = analysis_of("unused", model="HKY+I+G4", partitions={"a": "1-20", "b": "21-40"}).model
DTYPE = sample_dtype(Widths(node=8, slot=len(MODEL.values)))
FIELDS = [(name, DTYPE[name]) for name in DTYPE.names]


def invented(count, dtype=DTYPE, model=MODEL):
    rng, samples = np.random.default_rng(count), np.zeros(count, dtype)
    for name in dtype.names:
        samples[name] = rng.uniform(1, 100, samples[name].shape)
    free = samples["values"].copy()
    samples["values"] = model.values
    for parameter in model.parameters:
        samples["values"][:, parameter.slots] = free[:, parameter.slots]
    return samples


def written(path, samples):
    log = SampleLog.create(path / "log", SampleCodec(samples.dtype, MODEL))
    log.append(samples)
    return log


def reopened(log, dtype=DTYPE, model=MODEL):
    return SampleLog.reopen(log.path, SampleCodec(dtype, model), log.count, log.checksum)


def shown(samples, model):
    table = {name: samples[name] for name in DTYPE.names if name != "values"} | columns(model, samples["values"])
    return {name: column.tolist() for name, column in table.items()}


def test_samples_come_back_whole(tmp_path):
    samples = invented(7)
    log = reopened(written(tmp_path, samples))
    assert log.samples().tobytes() == samples.tobytes()
    assert log.thinned(tmp_path / "thin").samples().tobytes() == samples[::2].tobytes()


def test_fields_and_slots_in_another_order_are_read_and_extended_by_name(tmp_path):
    dtype, model = np.dtype(FIELDS[::-1]), relaid_model(MODEL)
    first, more = invented(3), invented(2, dtype, model)
    log = reopened(written(tmp_path, first), dtype, model)
    assert shown(log.samples(), model) == shown(first, MODEL)
    log.append(more)
    assert shown(reopened(log).samples()[3:], MODEL) == shown(more, model)


@pytest.mark.parametrize("stored_has_it", [True, False])
def test_a_field_that_only_one_side_has_is_refused_by_name(tmp_path, stored_has_it):
    dated = np.dtype([*FIELDS, ("colours", "<f8", (8,))])
    stored, own = (dated, DTYPE) if stored_has_it else (DTYPE, dated)
    with pytest.raises(InputError, match="differ in colours from"):
        reopened(written(tmp_path, invented(3, stored)), own)


def test_a_new_field_that_the_analysis_leaves_empty_orphans_no_log(tmp_path):
    samples = invented(3)
    log = reopened(written(tmp_path, samples), np.dtype([*FIELDS, ("colours", "<f8", (0,))]))
    assert shown(log.samples(), MODEL) == shown(samples, MODEL)


def test_a_new_field_of_the_nodes_reaches_the_summaries_unnamed(tmp_path, monkeypatch):
    monkeypatch.setattr(sample_log, "BATCH_BYTES", 1)
    samples = invented(7, np.dtype([*FIELDS, ("colours", "<f8", (8,)), ("unused", "<f4", (0,))]))
    log = written(tmp_path, samples)
    kept = after_burnin(SampleView(samples.dtype, MODEL).run(log.batches(), log.count, spacing=10), 0.5)
    assert list(kept.annotations) == ["colours"] and (kept.annotations["colours"] == samples["colours"][3:]).all()
    assert kept.generations.tolist() == [30, 40, 50, 60] and (kept.parent == samples["parent"][3:]).all()
    assert all((kept.columns[name] == own[3:]).all() for name, own in columns(MODEL, samples["values"]).items())
    assert log.sample(5).tobytes() == samples[5].tobytes()


def test_every_changed_or_missing_byte_is_noticed(tmp_path):
    log = written(tmp_path, invented(1))
    sound = log.path.read_bytes()
    for at in range(len(sound)):
        for damaged in (sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]):
            log.path.write_bytes(damaged)
            assert reopened(log) is None


def test_a_process_that_has_lost_its_folder_adds_no_samples(tmp_path):
    first = written(tmp_path, invented(1))
    reopened(first).append(invented(2))
    before = first.path.read_bytes()
    with pytest.raises(InputError, match="another process has changed"):
        first.append(invented(3))
    assert first.path.read_bytes() == before
