"""Operations on a run, live or ended: rollback, verification, the catalogue and gc."""
