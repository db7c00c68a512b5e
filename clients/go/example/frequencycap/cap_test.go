package frequencycap

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"adstate/storage"
	"adstate/storage/internal/servertest"
)

func TestServersThatRaceShareOneCap(t *testing.T) {
	server := servertest.Start(t)
	ctx, now := context.Background(), time.Now()
	var allowed atomic.Int32
	var group sync.WaitGroup
	var fleet []Cap
	for len(fleet) < 4 {
		// A cache makes reads stale, which the conditions must make harmless.
		client, err := storage.New(storage.Options{
			URL: server.URL, Application: "moduledata", Module: "frequency-cap", APIKey: servertest.APIKey,
			Timeout: time.Minute, CacheBytes: 1 << 20, CacheAge: time.Minute,
		})
		if err != nil {
			t.Fatal(err)
		}
		fleet = append(fleet, Cap{Storage: client, PerDay: 25})
	}
	for i := 0; i < 40; i++ {
		group.Add(1)
		go func(limit Cap) {
			defer group.Done()
			if ok, err := limit.Allow(ctx, "user", now); err != nil {
				t.Error(err)
			} else if ok {
				allowed.Add(1)
			}
		}(fleet[i%len(fleet)])
	}
	group.Wait()
	if allowed.Load() != 25 {
		t.Errorf("allowed %d auctions, want 25", allowed.Load())
	}
	if ok, err := fleet[0].Allow(ctx, "user", now.Add(day)); !ok {
		t.Errorf("the next day was refused: %v", err)
	}
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_, _ = server.Process.Wait()
	if _, err := fleet[0].Allow(ctx, "another", now); !errors.Is(err, storage.ErrUnavailable) {
		t.Errorf("got %v during an outage", err)
	}
}
