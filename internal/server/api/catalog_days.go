package api

import (
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
)

type calendarDaysInput struct {
	NamePath
	Year int `query:"year" required:"true" minimum:"1900" maximum:"2199"`
}

// calendarDays reads a calendar as a schedule in UTC would, so that no caller has to know every way to write a date.
func (s *Server) calendarDays(ctx context.Context, in *calendarDaysInput) (*body[client.Page[client.CalendarDay]], error) {
	found, err := s.getCalendar(ctx, &in.NamePath)
	if err != nil {
		return nil, err
	}
	c := found.Body
	weekend, weekendErr := calendar.NewWorkdays(c.Weekend, nil, calendar.UTCDays)
	listed, err := calendar.NewExclusions(c.Dates, time.UTC)
	if err := errors.Join(weekendErr, err); err != nil {
		return nil, err
	}
	var known time.Time
	if c.Through != "" {
		known, err = calendar.ParseEnd(c.Through, time.UTC)
	}
	var page client.Page[client.CalendarDay]
	for start := time.Date(in.Year, time.January, 1, 0, 0, 0, 0, time.UTC); start.Year() == in.Year; start = start.AddDate(0, 0, 1) {
		day := client.CalendarDay{Date: start.Format(time.DateOnly), Unknown: c.Through != "" && start.After(known)}
		day.Weekend, _ = weekend.At(start)
		excluded, through := listed.At(start)
		day.PartlyListed = through.Before(start.AddDate(0, 0, 1).Add(-time.Millisecond))
		day.Listed = excluded && !day.PartlyListed
		page.Items = append(page.Items, day)
	}
	return answer(page, err)
}
