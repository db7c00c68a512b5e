package storage_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"adstate/storage"
	"adstate/storage/internal/servertest"
)

func caching(bytes int, age time.Duration) func(*storage.Options) {
	return func(o *storage.Options) { o.CacheBytes, o.CacheAge = bytes, age }
}

func TestTheCacheIsOffByDefaultSeesItsOwnWritesAndForgetsSoon(t *testing.T) {
	url := servertest.Start(t).URL
	other, cached := open(t, url), open(t, url, caching(1<<20, time.Minute))
	brief := open(t, url, caching(1<<20, 50*time.Millisecond))
	first := put(t, cached, "k", text("1"))
	equal(t, valueOf(t, cached, "k")+valueOf(t, other, "k")+valueOf(t, brief, "k"), "111")
	put(t, cached, "k", text("2"))
	equal(t, valueOf(t, cached, "k")+valueOf(t, other, "k"), "22")
	eventually(t, func() bool { return valueOf(t, brief, "k") == "2" })

	put(t, other, "k", text("3"))
	entries, err := cached.GetMany(ctx, []string{"absent", "k"})
	expect(t, err, nil)
	equal(t, entries[1].Value, "2")
	_, err = cached.Delete(ctx, "k", storage.IfMatch(first))
	expect(t, err, storage.ErrConflict)
	equal(t, valueOf(t, cached, "k"), "3")
}

func TestTheCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	url := servertest.Start(t).URL
	other, cached := open(t, url), open(t, url, caching(2*(1+1000+256), time.Minute))
	old, keys := strings.Repeat("v", 1000), []string{"a", "b", "c"}
	for _, key := range keys {
		put(t, other, key, text(old))
	}
	for _, key := range []string{"a", "b", "a", "c"} {
		valueOf(t, cached, key)
	}
	for _, key := range keys {
		put(t, other, key, text("new"))
	}
	equal(t, []string{valueOf(t, cached, "a"), valueOf(t, cached, "c"), valueOf(t, cached, "b")},
		[]string{old, old, "new"})
}

// delayingTransport calls the function between the first GET's answer and its delivery.
type delayingTransport struct{ meanwhile func() }

func (d *delayingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if meanwhile := d.meanwhile; meanwhile != nil && request.Method == http.MethodGet {
		d.meanwhile = nil
		meanwhile()
	}
	return response, err
}

func TestASlowReadDoesNotHideALaterWrite(t *testing.T) {
	delaying := &delayingTransport{}
	client := open(t, servertest.Start(t).URL, caching(1<<20, time.Minute),
		func(o *storage.Options) { o.Transport = delaying })
	put(t, client, "k", text("old"))
	delaying.meanwhile = func() { put(t, client, "k", text("new")) }
	equal(t, valueOf(t, client, "k"), "old")
	equal(t, valueOf(t, client, "k"), "new")
}
