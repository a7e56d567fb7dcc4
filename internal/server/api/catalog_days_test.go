package api_test

import (
	"testing"

	"github.com/reprise/reprise/client"
)

func TestACalendarIsReadAsAYear(t *testing.T) {
	_, e := newGroup(t)
	e.apply(`{kind: calendar, name: shop, weekend: [fri], through: 2028-06-30,
		dates: [2027-12-30..2028-01-01, 29 February 2028, 2028-03-01T12:00..2028-03-02T23:59:59.999]}`)
	days := map[string]client.CalendarDay{}
	for _, day := range must(e.api.CalendarDays(t.Context(), "shop", 2028)).Items {
		days[day.Date] = day
	}
	if len(days) != 366 {
		t.Errorf("2028 has %d days", len(days))
	}
	for _, want := range []client.CalendarDay{
		{Date: "2028-01-01", Listed: true}, {Date: "2028-01-02"}, {Date: "2028-01-07", Weekend: true},
		{Date: "2028-02-28"}, {Date: "2028-02-29", Listed: true}, {Date: "2028-03-01", PartlyListed: true}, {Date: "2028-03-02", Listed: true},
		{Date: "2028-06-30", Weekend: true}, {Date: "2028-07-01", Unknown: true},
	} {
		if days[want.Date] != want {
			t.Errorf("got %+v, want %+v", days[want.Date], want)
		}
	}
	e.curl("GET /v1/calendars/none/days?year=2028", "").expect(t, 404)
	e.curl("GET /v1/calendars/shop/days?year=28", "").expect(t, 422, "year")
}
