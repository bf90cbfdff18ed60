"""Unity's messages under Unity's names, by module, in the form of `tf_trainers.unity.schema`. Enums travel as int32."""

MESSAGES = {
    "agent_action": {
        "AgentActionProto": """1 vector_actions_deprecated float[], 4 value float, 6 continuous_actions float[],
            7 discrete_actions int32[]""",
    },
    "agent_info": {
        "AgentInfoProto": """7 reward float, 8 done bool, 9 max_step_reached bool, 10 id int32, 11 action_mask bool[],
            13 observations ObservationProto[], 14 group_id int32, 15 group_reward float""",
    },
    "agent_info_action_pair": {
        "AgentInfoActionPairProto": "1 agent_info AgentInfoProto, 2 action_info AgentActionProto",
    },
    "brain_parameters": {
        "ActionSpecProto": """1 num_continuous_actions int32, 2 num_discrete_actions int32,
            3 discrete_branch_sizes int32[], 4 action_descriptions string[]""",
        "BrainParametersProto": """3 vector_action_size_deprecated int32[],
            5 vector_action_descriptions_deprecated string[], 6 vector_action_space_type_deprecated int32,
            7 brain_name string, 8 is_training bool, 9 action_spec ActionSpecProto""",
    },
    "capabilities": {
        "UnityRLCapabilitiesProto": """1 baseRLCapabilities bool, 2 concatenatedPngObservations bool,
            3 compressedChannelMapping bool, 4 hybridActions bool, 5 trainingAnalytics bool,
            6 variableLengthObservation bool, 7 multiAgentGroups bool""",
    },
    "demonstration_meta": {
        "DemonstrationMetaProto": """1 api_version int32, 2 demonstration_name string, 3 number_steps int32,
            4 number_episodes int32, 5 mean_reward float""",
    },
    "engine_configuration": {
        "EngineConfigurationProto": """1 width int32, 2 height int32, 3 quality_level int32, 4 time_scale float,
            5 target_frame_rate int32, 6 show_monitor bool""",
    },
    "header": {"HeaderProto": "1 status int32, 2 message string"},
    "observation": {
        "ObservationProto": """1 shape int32[], 2 compression_type int32, 3 compressed_data bytes,
            4 float_data ObservationProto.FloatData, 5 compressed_channel_mapping int32[],
            6 dimension_properties int32[], 7 observation_type int32, 8 name string""",
        "ObservationProto.FloatData": "1 data float[]",
    },
    "unity_input": {
        "UnityInputProto": "1 rl_input UnityRLInputProto, 2 rl_initialization_input UnityRLInitializationInputProto",
    },
    "unity_message": {
        "UnityMessageProto": "1 header HeaderProto, 2 unity_output UnityOutputProto, 3 unity_input UnityInputProto",
    },
    "unity_output": {
        "UnityOutputProto": """1 rl_output UnityRLOutputProto,
            2 rl_initialization_output UnityRLInitializationOutputProto""",
    },
    "unity_rl_initialization_input": {
        "UnityRLInitializationInputProto": """1 seed int32, 2 communication_version string, 3 package_version string,
            4 capabilities UnityRLCapabilitiesProto, 5 num_areas int32""",
    },
    "unity_rl_initialization_output": {
        "UnityRLInitializationOutputProto": """1 name string, 2 communication_version string, 3 log_path string,
            5 brain_parameters BrainParametersProto[], 7 package_version string,
            8 capabilities UnityRLCapabilitiesProto""",
    },
    "unity_rl_input": {
        "UnityRLInputProto": """1 agent_actions UnityRLInputProto.AgentActionsEntry[], 4 command int32,
            5 side_channel bytes""",
        "UnityRLInputProto.ListAgentActionProto": "1 value AgentActionProto[]",
        "UnityRLInputProto.AgentActionsEntry": "1 key string, 2 value UnityRLInputProto.ListAgentActionProto",
    },
    "unity_rl_output": {
        "UnityRLOutputProto": "2 agentInfos UnityRLOutputProto.AgentInfosEntry[], 3 side_channel bytes",
        "UnityRLOutputProto.ListAgentInfoProto": "1 value AgentInfoProto[]",
        "UnityRLOutputProto.AgentInfosEntry": "1 key string, 2 value UnityRLOutputProto.ListAgentInfoProto",
    },
}

ENUMS = {
    "command": {"CommandProto": ["STEP", "RESET", "QUIT"]},
    "observation": {"CompressionTypeProto": ["NONE", "PNG"], "ObservationTypeProto": ["DEFAULT", "GOAL_SIGNAL"]},
    "space_type": {"SpaceTypeProto": ["discrete", "continuous"]},
}
