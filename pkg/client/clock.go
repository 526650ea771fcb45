package client

import (
	"net/http"
	"strings"
	"time"
)

// Now is the time by the API server's clock, once it has answered a request. Measure the age of
// anything in the cluster with it, so that a wrong clock here cannot make what is live look stale.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// Reached reports whether the API server has answered any request yet.
func (c *Client) Reached() bool { return c.reached.Load() }

// replyObserver learns from each reply that the server is there, and what time it is there.
type replyObserver struct {
	next   http.RoundTripper
	client *Client
}

func (o *replyObserver) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := time.Now()
	resp, err := o.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	o.client.reached.Store(true)
	date, err := http.ParseTime(resp.Header.Get("Date"))
	// What the node proxy passes on has the date of the node.
	if err == nil && !strings.Contains(req.URL.Path, "/proxy/") {
		o.client.adjustClock(time.Until(date), date.Add(time.Second).Sub(sent))
	}
	return resp, nil
}

// adjustClock is told the bounds between which one reply puts the server's lead: its date has whole
// seconds, and was written at some time during the request. The estimate moves only as far as it must.
func (c *Client) adjustClock(least, most time.Duration) {
	// The replicas of an API server, and a proxy before them, disagree a little.
	const tolerance = time.Second
	if skew := time.Duration(c.skew.Load()); skew < least-tolerance || skew > most+tolerance {
		c.skew.Store(int64(min(max(skew, least), most)))
	}
}

// WrappedRoundTripper lets client-go close idle connections through this wrapper.
func (o *replyObserver) WrappedRoundTripper() http.RoundTripper { return o.next }
