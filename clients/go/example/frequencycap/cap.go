// Package frequencycap is the logic of an example Prebid Server module, which limits each user's auctions in
// a day across a fleet. ../_prebid holds its hook.
package frequencycap

import (
	"context"
	"errors"
	"strconv"
	"time"

	"adstate/storage"
)

const day = 24 * time.Hour

// Cap counts in Storage, which must be on a store with versions.
type Cap struct {
	Storage *storage.Client
	PerDay  int
}

// Allow counts an auction, unless the user has had the day's share. Give the context a deadline.
func (c Cap) Allow(ctx context.Context, user string, now time.Time) (bool, error) {
	key := now.UTC().Format("2006-01-02:") + user
	for {
		entry, err := c.Storage.Get(ctx, key)
		if err != nil {
			return false, err // An outage is not a count of 0.
		}
		count, condition := 0, storage.IfAbsent()
		if entry != nil {
			if count, err = strconv.Atoi(entry.Value); err != nil {
				return false, errors.New("the stored count is not a number")
			}
			condition = storage.IfMatch(entry.ETag)
		}
		if count >= c.PerDay {
			return false, nil
		}
		write := storage.Write{Type: storage.JSON, Value: strconv.Itoa(count + 1), TTL: day, Condition: condition}
		if _, err = c.Storage.Put(ctx, key, write); !errors.Is(err, storage.ErrConflict) {
			return err == nil, err
		}
	}
}
