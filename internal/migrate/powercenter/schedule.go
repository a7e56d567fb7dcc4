package powercenter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

const day = 24 * time.Hour

// schedule returns the times of a workflow, which has none if they cannot be read.
func (u *unit) schedule() workflow.Schedule {
	scheduler, _ := u.scope.find(kindScheduler, u.source.Scheduler, false)
	if len(u.source.Schedulers) > 0 {
		scheduler = u.source.Schedulers[0]
	}
	if scheduler == nil || scheduler.Schedule == nil {
		if u.source.Scheduler != "" {
			u.notef(importer.Dropped, nil, "the export lacks the scheduler %s, so the workflow runs on demand", u.source.Scheduler)
		}
		return workflow.Schedule{}
	}
	s, err := scheduler.Schedule.convert()
	if s.Kind() != workflow.OnDemand {
		s.Timezone = u.options.Zone.String()
	}
	if err == nil {
		err = u.checkAhead(&s)
	}
	if err != nil {
		u.notef(importer.Dropped, nil, "the schedule's times: %v", err)
		s = workflow.Schedule{OnStart: s.OnStart}
	}
	if s.Times > 0 {
		u.notef(importer.Changed, nil, "the schedule ends after %d runs, counted anew: the export does not say how many were made", s.Times)
	}
	if s.OnStart {
		u.notef(importer.Changed, nil, "it runs when the cluster comes up after all its nodes were down, not when one node does")
	}
	if r := s.Repeat; r != nil && r.Weeks > 1 && (slices.Contains(r.On, "sunday") || scheduler.Schedule.Start.onSunday()) {
		u.notef(importer.Changed, nil, "weeks begin on Monday; check the dates with 'reprise next'")
	}
	if s.Kind() != workflow.OnDemand || s.OnStart {
		s.Paused = !u.options.Active || u.source.Enabled.no()
	}
	return s
}

func (u *unit) checkAhead(s *workflow.Schedule) error {
	table, err := s.Timetable(u.now)
	if err != nil || table == nil {
		return err
	}
	if _, ahead := table.Next(u.now); !ahead {
		return fmt.Errorf("all of them have passed (%s)", s)
	}
	return nil
}

func (info *scheduleInfo) convert() (s workflow.Schedule, err error) {
	switch fold(info.Type) {
	case "ondemand":
		return s, nil
	case "continuous":
		return workflow.Schedule{Continuous: true}, nil
	case "onserverinit":
		s.OnStart = true
		if info.Options.Type == "" {
			return s, nil
		}
	case "":
	default:
		return s, fmt.Errorf("the type %.40q is not known", info.Type)
	}
	start, err := info.Start.moment()
	if err != nil {
		return s, err
	}
	switch fold(info.Options.Type) {
	case "once", "":
		s.At = start
		return s, nil
	case "recurring":
		var every time.Duration
		every, err = info.Options.Recurring.duration()
		if every%day == 0 {
			s.Repeat = &workflow.Repeat{Days: int(every / day)} // keeps its time of day when the clocks change
		} else {
			s.Every = workflow.Duration(every)
		}
	case "custom":
		s.Repeat, err = info.Options.Repeat.convert(info.Options.Daily)
	default:
		err = fmt.Errorf("the type %.40q is not known", info.Options.Type)
	}
	s.Start = start
	if err != nil {
		return s, err
	}
	switch fold(info.End.Type) {
	case "endon":
		s.End, err = startTime{Date: info.End.On}.moment()
	case "endafter":
		s.Times, err = count(info.End.After)
		if err == nil && s.Times == 0 {
			err = fmt.Errorf("it ends after %d runs", s.Times)
		}
	case "runforever", "":
	default:
		err = fmt.Errorf("the end %.40q is not known", info.End.Type)
	}
	return s, err
}

func (r repeat) convert(daily interval) (*workflow.Repeat, error) {
	period, err := count(cmp.Or(r.Interval, "1"))
	if err != nil {
		return nil, err
	}
	var result workflow.Repeat
	switch fold(r.Type) {
	case "daily", "":
		result.Days = period
	case "weekly":
		result.Weeks = period
	case "monthly":
		result.Months = period
	default:
		return nil, fmt.Errorf("the repeat %.40q is not known", r.Type)
	}
	for _, filter := range r.Filters {
		if on := fold(cmp.Or(filter.Date, fold(filter.Occurrence)+" "+fold(filter.Day))); on != "" {
			result.On = append(result.On, on)
		}
	}
	if daily.Once.no() {
		every, err := daily.duration()
		if err != nil {
			return nil, err
		}
		if every < day {
			result.Every = workflow.Duration(every)
		}
	}
	return &result, nil
}

func count(text string) (int, error) {
	n, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(text), "0"), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number from 0 to 65535", text)
	}
	return int(n), nil
}

func (i interval) duration() (time.Duration, error) {
	days, dayErr := count(i.Days)
	hours, hourErr := count(i.Hours)
	minutes, minuteErr := count(i.Minutes)
	return time.Duration(days)*day + time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute, cmp.Or(dayErr, hourErr, minuteErr)
}

// reading returns what the clock shows, as a time in UTC.
func (s startTime) reading() (time.Time, error) {
	text := strings.TrimSpace(strings.TrimSpace(s.Date) + " " + strings.TrimSpace(s.Time))
	reading, err := time.Parse(time.RFC3339Nano, importer.Value(workflow.TypeTime, text, time.UTC))
	if err != nil {
		return reading, fmt.Errorf("%.40q is not a date as MM/DD/YYYY, with or without HH:MM", text)
	}
	return reading, nil
}

func (s startTime) onSunday() bool {
	reading, err := s.reading()
	return err == nil && reading.Weekday() == time.Sunday
}

func (s startTime) moment() (workflow.Moment, error) {
	reading, err := s.reading()
	if !strings.Contains(s.Date+s.Time, ":") {
		return workflow.Moment(reading.Format(time.DateOnly)), err
	}
	return workflow.Moment(strings.TrimSuffix(reading.Format(time.DateTime), ":00")), err
}
