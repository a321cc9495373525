package pgvalue

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
)

// PostgreSQL stores money as a count of the smallest coin, and leaves the place of the point to this setting. The
// Session pins it to get one spelling, so the place has to come from a connection that does not.
const moneyLocale = "lc_monetary"

func (t *Types) resolveMoney(ctx context.Context) (mapping, error) {
	if t.moneyScale == nil {
		scale, err := askMoneyScale(ctx, t.catalog.conn.Config())
		if err != nil {
			return mapping{}, fmt.Errorf("find how many digits of money follow the point: %w", err)
		}
		t.moneyScale = &scale
	}
	money := unbounded(change.Money, moneyDecoder(*t.moneyScale))
	money.Scale = *t.moneyScale
	return money, nil
}

func askMoneyScale(ctx context.Context, config *pgx.ConnConfig) (scale int, err error) {
	delete(config.RuntimeParams, moneyLocale)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT pg_catalog.scale(1::money::numeric)").Scan(&scale)
	return scale, err
}

// moneyDecoder reads amounts such as -$1,234.56.
func moneyDecoder(scale int) Decoder {
	return func(text, scratch []byte) (change.Value, []byte, error) {
		s := scanner{rest: text}
		negative := s.skip("-")
		s.expect("$")
		coins := s.natural()
		for s.skip(",") {
			coins = coins*1000 + s.natural()
		}
		s.expect(".")
		coins = coins*100 + s.natural()
		if negative {
			coins = -coins
		}
		scratch = change.AppendUnscaled(scratch[:0], coins)
		return change.NewValue(int64(scale), scratch), scratch, s.finish()
	}
}
