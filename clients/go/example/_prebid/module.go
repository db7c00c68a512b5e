// Package frequencycap is an example module for Prebid Server Go 4. Go skips this folder, since it imports
// Prebid Server: copy it to modules/example/frequencycap there.
//
//	hooks:
//	  modules:
//	    example:
//	      frequencycap: {enabled: true, url: "http://127.0.0.1:2424", api_key: "...", per_day: 100}
package frequencycap

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"adstate/storage"
	capping "adstate/storage/example/frequencycap"
	"github.com/prebid/prebid-server/v4/hooks/hookstage"
	"github.com/prebid/prebid-server/v4/modules/moduledeps"
)

// OpenRTB's no-bid reason for a daily reader cap.
const dailyReaderCapMet = 9

// Module rejects a user's auctions beyond the day's share.
type Module struct{ cap capping.Cap }

var _ hookstage.ProcessedAuctionRequest = Module{}

// Builder is called once, at start-up.
func Builder(config json.RawMessage, _ moduledeps.ModuleDeps) (any, error) {
	var settings struct {
		URL    string `json:"url"`
		APIKey string `json:"api_key"`
		PerDay int    `json:"per_day"`
	}
	if err := json.Unmarshal(config, &settings); err != nil {
		return nil, err
	}
	if settings.PerDay <= 0 {
		return nil, errors.New("per_day must be above 0")
	}
	client, err := storage.New(storage.Options{
		URL: settings.URL, Application: "moduledata", Module: "frequency-cap", APIKey: settings.APIKey,
	})
	return Module{capping.Cap{Storage: client, PerDay: settings.PerDay}}, err
}

// HandleProcessedAuctionHook has the hook's deadline in its context. On an error, Prebid Server counts the
// failure and goes on with the auction.
func (m Module) HandleProcessedAuctionHook(
	ctx context.Context, _ hookstage.ModuleInvocationContext, payload hookstage.ProcessedAuctionRequestPayload,
) (result hookstage.HookResult[hookstage.ProcessedAuctionRequestPayload], err error) {
	user := payload.Request.User
	if user == nil || user.ID == "" {
		return result, nil
	}
	allowed, err := m.cap.Allow(ctx, user.ID, time.Now())
	if err == nil && !allowed {
		result.Reject, result.NbrCode = true, dailyReaderCapMet
	}
	return result, err
}
