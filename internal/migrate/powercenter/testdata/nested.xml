<?xml version="1.0" encoding="UTF-8"?>
<POWERMART><REPOSITORY NAME="r"><FOLDER NAME="f">
<MAPPING NAME="m_Read"><MAPPINGVARIABLE NAME="$$Region"/></MAPPING>
<TASK NAME="Mark" TYPE="Command" REUSABLE="YES"><VALUEPAIR VALUE="touch $PMRootDir/$REPRISE_TASK"/></TASK>
<SESSION NAME="s_Read" MAPPINGNAME="m_Read" REUSABLE="YES">
 <ATTRIBUTE NAME="Source filename" VALUE="$InputFile"/>
 <SESSIONCOMPONENT TYPE="Post-session success command"><TASK NAME="p" TYPE="Command"><VALUEPAIR VALUE="echo done &gt;&gt; $PMRootDir/$InputFile"/></TASK></SESSIONCOMPONENT>
</SESSION>
<WORKFLOW NAME="wf_Files">
 <WORKLET NAME="outer">
  <WORKLET NAME="inner">
   <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
   <TASKINSTANCE NAME="s_a" TASKNAME="s_Read" TASKTYPE="Session" REUSABLE="YES" FAIL_PARENT_IF_INSTANCE_FAILS="YES"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="s_a"/>
   <TASKINSTANCE NAME="s_c" TASKNAME="s_Read" TASKTYPE="Session" REUSABLE="YES" FAIL_PARENT_IF_INSTANCE_FAILS="YES"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="s_c"/>
  </WORKLET>
  <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
  <TASKINSTANCE NAME="inner" TASKNAME="inner" TASKTYPE="Worklet"/>
  <WORKFLOWLINK FROMTASK="Start" TOTASK="inner"/>
 </WORKLET>
 <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
 <TASKINSTANCE NAME="s_a" TASKNAME="s_Read" TASKTYPE="Session" REUSABLE="YES" FAIL_PARENT_IF_INSTANCE_FAILS="YES"/>
 <WORKFLOWLINK FROMTASK="Start" TOTASK="s_a"/>
 <TASKINSTANCE NAME="s_b" TASKNAME="s_Read" TASKTYPE="Session" REUSABLE="YES" FAIL_PARENT_IF_INSTANCE_FAILS="YES"/>
 <WORKFLOWLINK FROMTASK="Start" TOTASK="s_b"/>
 <TASKINSTANCE NAME="outer" TASKNAME="outer" TASKTYPE="Worklet"/>
 <WORKFLOWLINK FROMTASK="Start" TOTASK="outer"/>
</WORKFLOW>
<WORKFLOW NAME="wf_Control">
 <WORKLET NAME="outer">
  <WORKLET NAME="inner">
   <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
   <TASK NAME="stop_parent" TYPE="Control"><ATTRIBUTE NAME="Control Option" VALUE="Stop parent"/></TASK>
   <TASKINSTANCE NAME="stop_parent" TASKNAME="stop_parent" TASKTYPE="Control"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="stop_parent" CONDITION="$ParamControl = 'stop_parent'"/>
   <TASK NAME="abort_parent" TYPE="Control"><ATTRIBUTE NAME="Control Option" VALUE="Abort parent"/></TASK>
   <TASKINSTANCE NAME="abort_parent" TASKNAME="abort_parent" TASKTYPE="Control"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="abort_parent" CONDITION="$ParamControl = 'abort_parent'"/>
   <TASK NAME="stop_top" TYPE="Control"><ATTRIBUTE NAME="Control Option" VALUE="Stop top-level workflow"/></TASK>
   <TASKINSTANCE NAME="stop_top" TASKNAME="stop_top" TASKTYPE="Control"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="stop_top" CONDITION="$ParamControl = 'stop_top'"/>
   <TASK NAME="abort_top" TYPE="Control"><ATTRIBUTE NAME="Control Option" VALUE="Abort top-level workflow"/></TASK>
   <TASKINSTANCE NAME="abort_top" TASKNAME="abort_top" TASKTYPE="Control"/>
   <WORKFLOWLINK FROMTASK="Start" TOTASK="abort_top" CONDITION="$ParamControl = 'abort_top'"/>
   <TASKINSTANCE NAME="after_abort" TASKNAME="Mark" TASKTYPE="Command" REUSABLE="YES"/>
   <WORKFLOWLINK FROMTASK="abort_top" TOTASK="after_abort"/>
  </WORKLET>
  <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
  <TASKINSTANCE NAME="inner" TASKNAME="inner" TASKTYPE="Worklet"/>
  <WORKFLOWLINK FROMTASK="Start" TOTASK="inner"/>
  <TASKINSTANCE NAME="after_inner" TASKNAME="Mark" TASKTYPE="Command" REUSABLE="YES"/>
  <WORKFLOWLINK FROMTASK="inner" TOTASK="after_inner"/>
  <TASKINSTANCE NAME="inner_failed" TASKNAME="Mark" TASKTYPE="Command" REUSABLE="YES"/>
  <WORKFLOWLINK FROMTASK="inner" TOTASK="inner_failed" CONDITION="$inner.Status != SUCCEEDED"/>
 </WORKLET>
 <TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
 <TASKINSTANCE NAME="outer" TASKNAME="outer" TASKTYPE="Worklet"/>
 <WORKFLOWLINK FROMTASK="Start" TOTASK="outer"/>
 <TASKINSTANCE NAME="after_outer" TASKNAME="Mark" TASKTYPE="Command" REUSABLE="YES"/>
 <WORKFLOWLINK FROMTASK="outer" TOTASK="after_outer"/>
</WORKFLOW>
</FOLDER></REPOSITORY></POWERMART>
